// Builds Jansson's values from UBJSON, which nlohmann/json decodes.
#include "model/peers/ubjson.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace {

constexpr int MOST_DEPTH = 32; // the decoder recurses; XGBoost's models are nested 9 deep
constexpr double BEYOND_FLOAT = 1e39;

// Receives the decoder's events. Each returns false, with a message, to stop it.
class builder final : public nlohmann::json_sax<nlohmann::json> {
  public:
    json_t *root = nullptr; // the caller's to free

    // A typed array of nulls or booleans takes no bytes for its items, so a small file could claim
    // any number of them. A model has fewer values than bytes.
    explicit builder(size_t bytes) : values_left(bytes) {}

    bool null() override {
        return add(json_null());
    }
    bool boolean(bool value) override {
        return add(json_boolean(value));
    }
    bool number_integer(number_integer_t value) override {
        return add(json_real(double(value)));
    }
    bool number_unsigned(number_unsigned_t value) override {
        return add(json_real(double(value)));
    }
    bool number_float(number_float_t value, const string_t &) override {
        if (std::isinf(value)) value = std::copysign(BEYOND_FLOAT, value);
        return add(json_real(std::isnan(value) ? 0 : value));
    }
    bool string(string_t &text) override {
        if (text.find('\0') != string_t::npos) return refuse("a string has a zero byte");
        return add(json_string_nocheck(text.c_str()));
    }
    bool binary(binary_t &) override {
        return refuse("it has raw bytes");
    }
    bool start_object(size_t) override {
        return enter(json_object());
    }
    bool start_array(size_t) override {
        return enter(json_array());
    }
    bool end_object() override {
        return leave();
    }
    bool end_array() override {
        return leave();
    }
    bool key(string_t &text) override {
        next_key = text;
        return !json_object_get(containers[depth - 1], text.c_str()) || refuse("a key is repeated");
    }
    bool parse_error(size_t, const std::string &, const nlohmann::json::exception &error) override {
        const char *reason = strstr(error.what(), "] "); // what comes before is the error's number
        return refuse(reason ? reason + 2 : error.what());
    }

  private:
    json_t *containers[MOST_DEPTH] = {};
    int depth = 0;
    size_t values_left;
    string_t next_key;

    static bool refuse(const char *reason) {
        status_set_message("it is cut short, damaged or not UBJSON (%s)", reason);
        return false;
    }

    // Takes over the value, which is NULL if memory ran out.
    bool add(json_t *value) {
        json_t *parent = depth ? containers[depth - 1] : nullptr;
        if (!parent) root = value;
        const bool failed = !parent ? !value
                            : json_is_array(parent)
                                ? json_array_append_new(parent, value)
                                : json_object_set_new_nocheck(parent, next_key.c_str(), value);
        if (failed) return FAIL(false, "out of host memory");
        return values_left-- > 0 || refuse("it claims more values than it has bytes");
    }

    bool enter(json_t *container) {
        if (!add(container)) return false;
        if (depth == MOST_DEPTH) return refuse("it is nested too deeply");
        containers[depth++] = container;
        return true;
    }

    bool leave() {
        depth--;
        return true;
    }
};

} // namespace

json_t *ubjson_parse(const char *bytes, size_t size) {
    builder values(size);
    try {
        const auto format = nlohmann::json::input_format_t::ubjson;
        if (nlohmann::json::sax_parse(bytes, bytes + size, &values, format)) return values.root;
    } catch (const std::exception &error) {
        status_set_message("its UBJSON cannot be read: %s", error.what());
    }
    json_decref(values.root);
    return nullptr;
}
