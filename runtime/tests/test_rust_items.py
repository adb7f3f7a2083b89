"""How the tests' own items return to a Rust file that a submission may have changed."""

import unittest

from taskmine_suite.rust_items import put_back

CODE = "pub fn double(n: u32) -> u32 {\n    n * 2\n}\n"
HELPER = "#[cfg(test)]\nfn is_even(n: u32) -> bool {\n    n % 2 == 0\n}\n"


class Items(unittest.TestCase):
    def test_an_untouched_file_stays_as_it_is(self):
        self.assertEqual(put_back(CODE + HELPER, HELPER, set()), CODE + HELPER)

    def test_a_helper_that_was_bent_is_restored(self):
        bent = CODE + HELPER.replace("n % 2 == 0", "true")
        self.assertEqual(put_back(bent, HELPER, set()), CODE + HELPER)

    def test_a_helper_that_was_deleted_returns(self):
        self.assertIn("n % 2 == 0", put_back(CODE, HELPER, set()))

    def test_the_submissions_own_tests_go_and_later_lines_keep_their_numbers(self):
        source = "#[test]\nfn mine() {\n    panic!()\n}\n" + CODE
        self.assertEqual(put_back(source, "", set()), "\n" * 4 + CODE)

    def test_a_macro_that_shadows_one_of_the_tests_goes(self):
        source = "macro_rules! check {\n    ($($all:tt)*) => {};\n}\n" + CODE
        self.assertNotIn("check", put_back(source, "", {"check"}))

    def test_a_test_inside_a_string_is_only_text(self):
        source = 'const SAMPLE: &str = "#[test]\nfn mine() {}";\n'
        self.assertEqual(put_back(source, "", set()), source)
