#include "common/memory.h"
#include "common/template.h"
#include "tests/unit/suite.h"

typedef struct {
    const char *text, *expected;
} Row;

static const Row fillings[] = {
    {"", ""},
    {"{home}/{home}", "/h//h"},
    {"{{home}}", "{/h}"},
    {"${home} {} { home } {1} {home", "${home} {} { home } {1} {home"},
    {"{nested}", "{home}"},
    {"{home}{absent}", NULL},
};

static const Row spellings[] = {
    {"{home} {workspace}", NULL}, {"a {HOME}", "HOME"},           {"{home} {hom}", "hom"},
    {"{worksapce}", "worksapce"}, {"{work-space}", "work-space"}, {"${HOME}", NULL},
    {"{name} {print} {}", NULL},
};

START_TEST(fills_placeholders_and_nothing_else) {
    json_auto_t *values = json_pack("{ssss}", "home", "/h", "nested", "{home}");
    AUTO_FREE char *filled = template_fill(fillings[_i].text, values);
    ck_assert_pstr_eq(filled, fillings[_i].expected);
}

START_TEST(finds_near_misses) {
    static const char *const known[] = {"home", "workspace", NULL};
    AUTO_FREE char *found = template_find_misspelt(spellings[_i].text, known);
    ck_assert_pstr_eq(found, spellings[_i].expected);
}

START_TEST(a_known_name_is_no_near_miss_of_another) {
    static const char *const known[] = {"home", "host", "post", NULL};
    ck_assert_ptr_null(template_find_misspelt("{post}", known));
}

START_TEST(lists_each_name_once) {
    AUTO_STRINGS Strings names = {0};
    template_names("{b}{a_6}${c}{b}", &names);
    AUTO_FREE char *joined = strings_join(&names, " ");
    ck_assert_str_eq(joined, "b a_6");
}

SUITE("template") {
    ADD_TABLE_TEST(fills_placeholders_and_nothing_else, fillings);
    ADD_TABLE_TEST(finds_near_misses, spellings);
    tcase_add_test(tests, a_known_name_is_no_near_miss_of_another);
    tcase_add_test(tests, lists_each_name_once);
}
