/* Each test file adds its tests to one libcheck case with SUITE, and needs no list elsewhere. */
#pragma once

#include <check.h>

void register_suite(const char *name, void (*add_tests)(TCase *));

#define SUITE(name)                                                                                \
    static void add_tests(TCase *tests);                                                           \
    __attribute__((constructor)) static void register_this_suite(void) {                           \
        register_suite(name, add_tests);                                                           \
    }                                                                                              \
    static void add_tests(TCase *tests)

/* Runs a test once for each row of a table, with the row's number in `_i`. */
#define ADD_TABLE_TEST(test, table)                                                                \
    tcase_add_loop_test(tests, test, 0, (int)(sizeof(table) / sizeof((table)[0])))

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" is not in \"%s\"", part, text)
