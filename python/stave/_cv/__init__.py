"""Cross-validation, and the search for the best options."""
