"""Numbers and sections, as people see them."""

import math

import pytest

from rlx.export.text import FULL, Section, number, percent, section_html, text_lines


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (-0.0, "0"),
        (1234.4, "1234"),
        (9999.6, "10,000"),
        (-12_345_678.9, "-12,345,679"),
        (99_999_999.9, "1e8"),
        (5.15e-131, "5.15e-131"),
        (-math.inf, "-inf"),
        (math.nan, "-"),
    ],
)
def test_a_number_has_four_digits_and_all_on_request(value, shown):
    assert number(value) == shown
    assert math.isnan(value) or float(number(value, FULL)) == value


def test_rounding_is_zero_only_beside_its_terms():
    assert (number(-4e-13, scale=4), number(-4e-13)) == ("0", "-4e-13")
    assert number(3, scale=math.inf) == "3" and percent(1 - 1e-9) != "100%"


def test_users_text_stays_text():
    section = Section("<b>\x1b[2J", {"<i>": ["a&b", "long name"], "n": [1.0, 12.34567]})
    assert list(text_lines([section])) == [
        "<b>\\x1b[2J",
        "<i>            n",
        "a&b            1",
        "long name  12.35",
    ]
    assert not any(each in section_html(section) for each in ("<b>", "<i>", "a&b", "\x1b"))
