#include "common/memory.h"
#include "common/path.h"
#include "common/text.h"
#include "tests/unit/suite.h"

#include <string.h>

#define REPLACED "\xef\xbf\xbd"

typedef struct {
    const char *text, *expected;
} Row;

static const Row printables[] = {
    {"café\t😀\n", "café 😀 "},
    {"\x1b[2J", REPLACED "[2J"},
    {"\xc2\x9b", REPLACED},
    {"\xc0\xaf", REPLACED REPLACED},
    {"\xed\xa0\x80", REPLACED REPLACED REPLACED},
    {"cut \xe2\x82", "cut " REPLACED REPLACED},
};

static const Row shell_words[] = {
    {"--a=/b.c", "--a=/b.c"}, {"", "''"}, {"~/a b", "'~/a b'"}, {"it's $x", "'it'\\''s $x'"}};

static const Row resolved[] = {{".", "/a/b"},        {"c//d/./", "/a/b/c/d"}, {"../c", "/a/c"},
                               {"../../../..", "/"}, {"/c/../d", "/d"},       {"...", "/a/b/..."}};

START_TEST(makes_any_bytes_printable) {
    AUTO_FREE char *text = text_printable(printables[_i].text, strlen(printables[_i].text));
    ck_assert_str_eq(text, printables[_i].expected);
}

START_TEST(quotes_for_a_shell) {
    AUTO_BUFFER Buffer out = {0};
    text_append_shell_word(&out, shell_words[_i].text);
    ck_assert_str_eq(buffer_text(&out), shell_words[_i].expected);
}

START_TEST(resolves_a_path) {
    AUTO_FREE char *path = path_resolve("/a/b", resolved[_i].text);
    ck_assert_str_eq(path, resolved[_i].expected);
}

START_TEST(compares_paths_by_whole_names) {
    ck_assert(path_within("/a/b", "/a") && path_within("/a", "/a") && path_within("/a", "/"));
    ck_assert(!path_within("/ab", "/a") && !path_within("/", "/a"));
}

START_TEST(formats_a_text_of_any_length) {
    AUTO_FREE char *text = xformat("%0*d", _i, 7);
    ck_assert_uint_eq(strspn(text, "0"), (size_t)_i - 1);
    ck_assert_str_eq(text + _i - 1, "7");
}

SUITE("text") {
    tcase_add_loop_test(tests, formats_a_text_of_any_length, 254, 259);
    ADD_TABLE_TEST(makes_any_bytes_printable, printables);
    ADD_TABLE_TEST(quotes_for_a_shell, shell_words);
    ADD_TABLE_TEST(resolves_a_path, resolved);
    tcase_add_test(tests, compares_paths_by_whole_names);
}
