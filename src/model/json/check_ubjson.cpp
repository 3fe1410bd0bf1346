// Checks that a document is UBJSON with no repeated key. nlohmann/json decodes it, and the values
// are thrown away.
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "model/json/document.h"

namespace {

constexpr int MOST_DEPTH = 32; // the decoder recurses; XGBoost's models are nested 9 deep

// Receives the decoder's events. Each returns false, with a message, to stop it.
class ubjson_checker final : public nlohmann::json_sax<nlohmann::json> {
  public:
    // A typed array of nulls or booleans takes no bytes for its items, so a small file could claim
    // any number of them. A model has fewer values than bytes.
    explicit ubjson_checker(size_t bytes) : values_left(bytes) {}

    bool null() override {
        return count_value();
    }
    bool boolean(bool) override {
        return count_value();
    }
    bool number_integer(number_integer_t) override {
        return count_value();
    }
    bool number_unsigned(number_unsigned_t) override {
        return count_value();
    }
    bool number_float(number_float_t, const string_t &) override {
        return count_value();
    }
    bool string(string_t &text) override {
        if (text.find('\0') != string_t::npos) return refuse("a string has a zero byte");
        return count_value();
    }
    bool binary(binary_t &) override {
        return refuse("it has raw bytes");
    }
    bool start_object(size_t) override {
        return enter();
    }
    bool start_array(size_t) override {
        return enter();
    }
    bool end_object() override {
        return leave();
    }
    bool end_array() override {
        return leave();
    }
    bool key(string_t &text) override {
        text.resize(strlen(text.c_str())); // keys are looked up as C strings
        return keys[depth - 1].insert(text).second || refuse("a key is repeated");
    }
    bool parse_error(size_t, const std::string &, const nlohmann::json::exception &error) override {
        const char *bracket = strchr(error.what(), ']'); // it ends the error's number
        return refuse(bracket && bracket[1] ? bracket + 2 : error.what());
    }

  private:
    std::set<string_t> keys[MOST_DEPTH]; // of each object that is open
    int depth = 0;
    size_t values_left;

    static bool refuse(const char *reason) {
        status_set_message("it is cut short, damaged or not UBJSON (%s)", reason);
        return false;
    }

    bool count_value() {
        return values_left-- > 0 || refuse("it claims more values than it has bytes");
    }

    bool enter() {
        if (depth == MOST_DEPTH) return refuse("it is nested too deeply");
        depth++;
        return count_value();
    }

    bool leave() {
        keys[--depth].clear();
        return true;
    }
};

} // namespace

stave_status doc_check_ubjson(const document *doc) {
    try {
        ubjson_checker checker(size_t(doc->end - doc->begin));
        const auto format = nlohmann::json::input_format_t::ubjson;
        if (nlohmann::json::sax_parse(doc->begin, doc->end, &checker, format)) return STAVE_OK;
    } catch (const std::exception &error) {
        status_set_message("its UBJSON cannot be read: %s", error.what());
    }
    return STAVE_ERROR_INPUT;
}
