from unittest.mock import patch

import pytest
from django.test import Client

from knowledge.accounts import throttling
from knowledge.accounts.models import SignInAttempt
from knowledge.errors import TooManyRequestsError
from tests.support.agent import Operator

RIGHT = "a long enough password"

pytestmark = pytest.mark.usefixtures("operator", "clock")


def sign_in(password="wrong", name="ops", address="192.0.2.1", browser=None, **headers):
    fields = {"username": name, "password": password}
    return (browser or Client()).post("/login/", fields, REMOTE_ADDR=address, **headers)


def statuses(responses):
    return [response.status_code for response in responses]


def test_five_wrong_passwords_mean_a_wait_that_more_guesses_do_not_lengthen(clock):
    assert statuses(sign_in() for _ in range(6)) == [200] * 5 + [429]
    clock.advance("299s")
    with patch("django.contrib.auth.forms.authenticate") as tried:
        refused = sign_in(RIGHT)
    assert (refused.status_code, refused["Retry-After"], tried.called) == (429, "1", False)
    assert "Try again in 1 second." in refused.text
    clock.advance("1s")
    assert sign_in(RIGHT).status_code == 302
    assert not SignInAttempt.objects.exists()


def test_right_passwords_are_not_counted_and_clear_nothing():
    for _ in range(5):
        assert statuses([sign_in(RIGHT), sign_in()]) == [302, 200]
    assert sign_in().status_code == 429


def test_guesses_from_one_address_leave_the_user_free_at_another():
    assert statuses(sign_in() for _ in range(60)).count(200) == 5
    assert sign_in(RIGHT, address="192.0.2.2").status_code == 302


def test_a_name_that_nobody_has_is_treated_alike():
    assert statuses(sign_in(name="nobody") for _ in range(6)) == [200] * 5 + [429]


def test_one_address_cannot_go_from_account_to_account():
    assert statuses(sign_in(name=f"user{n}") for n in range(26)) == [200] * 25 + [429]


@pytest.mark.parametrize(
    "disguise",
    [
        lambda n: {"name": " " * n + "ops"},
        lambda n: {"name": "\N{FULLWIDTH LATIN SMALL LETTER O}ps" if n % 2 else "ops"},
        lambda n: {"address": f"2001:db8::{n}"},
        lambda n: {"address": "::ffff:192.0.2.1" if n % 2 else "192.0.2.1"},
        lambda n: {"HTTP_X_FORWARDED_FOR": f"198.51.100.{n}"},
        lambda n: {"HTTP_COOKIE": f"stilltrue_browser={n}:forged:mark"},
    ],
)
def test_a_disguise_earns_no_more_guesses(disguise):
    assert statuses(sign_in(**disguise(n)) for n in range(6)) == [200] * 5 + [429]


def test_guesses_from_everywhere_do_not_lock_out_a_known_browser():
    own, of_another = Client(), Client()
    Operator(name="another")
    sign_in(RIGHT, browser=own)
    sign_in(RIGHT, "another", browser=of_another)
    assert statuses(sign_in(address=f"192.0.2.{n}") for n in range(51)) == [200] * 50 + [429]
    assert sign_in(RIGHT, browser=of_another).status_code == 429
    assert sign_in(RIGHT, browser=own).status_code == 302
    assert statuses(sign_in(browser=own) for _ in range(6)) == [200] * 5 + [429]


def test_browsers_known_under_an_old_password_earn_no_guesses_at_the_new_one(operator):
    browsers = [Client() for _ in range(6)]
    for browser in browsers:
        sign_in(RIGHT, browser=browser)
    operator.user.set_password("another long password")
    operator.user.save()
    assert statuses(sign_in(browser=each) for each in browsers) == [200] * 5 + [429]


def test_guesses_at_the_old_password_count_when_changing_it(operator, clock):
    def change(old, new="another long password"):
        fields = {"old_password": old, "new_password1": new, "new_password2": new}
        return operator.client.post("/password/", fields)

    assert statuses(change(RIGHT, "short") for _ in range(6)) == [200] * 6
    assert statuses(change("wrong") for _ in range(6)) == [200] * 5 + [429]
    assert "Too many wrong passwords" in change(RIGHT).text
    clock.advance("5m")
    assert change(RIGHT).status_code == 302


def test_guesses_that_are_still_being_tried_count():
    under_way = []

    def start_another():
        under_way.append(True)
        return throttling.guess("ops", "192.0.2.1", "", start_another)

    with pytest.raises(TooManyRequestsError):
        throttling.guess("ops", "192.0.2.1", "", start_another)
    assert len(under_way) == 5


@pytest.mark.parametrize("name", ["", "nul\0", "long" * 10_000], ids=len)
def test_an_impossible_name_is_only_a_wrong_one(name):
    assert "match" in sign_in(name=name).text
