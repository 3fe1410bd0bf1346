// The names that mark two label columns as a survival time and its event, or as bounds on the time.
#pragma once

#define TIME_NAME "label_time"
#define EVENT_NAME "label_event"
#define LOWER_BOUND_NAME "label_lower_bound"
#define UPPER_BOUND_NAME "label_upper_bound"
