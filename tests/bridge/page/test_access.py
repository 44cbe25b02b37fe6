"""Who sees the page."""

import pytest

from bridge.page import access
from exporter.base.clock import DAY, MINUTE
from tests.support.history import Past
from tests.support.page import VIEWS, Visitor
from tests.support.phone import Phone

SECRET_JOB = "quarterly-taxes"


@pytest.fixture
def past(tmp_path):
    with Past(tmp_path, page={"url": "https://Agent.example.ts.net"}) as past:
        past.spend(1, SECRET_JOB)
        past.raise_issue("cron_failed", subject=SECRET_JOB)
        past.watch(2 * MINUTE)
        yield past


@pytest.fixture
def visitor(past):
    with Visitor(past.settings, past.clock, past.snapshot) as visitor:
        yield visitor


def is_in(visitor, **options):
    answers = [visitor.client.get(view, **options) for view in (*VIEWS, "", "fleet", "incident?id=1", "nothing")]
    pulse = visitor.client.get("pulse", **options)
    if answers[0].status_code == 200:
        return SECRET_JOB in answers[0].text and pulse.json()["signed_in"]
    assert {each.status_code for each in answers} == {403} and "stamp" not in pulse.text
    assert not any(SECRET_JOB in each.text or "Healthy" in each.text for each in answers)
    return False


def test_a_link_works_once_and_no_fetch_of_it_uses_it_up(visitor):
    link = visitor.link()
    assert visitor.client.get(link).status_code == visitor.client.head(link).status_code == 200
    assert not is_in(visitor)
    cookie = visitor.sign_in(link).headers["Set-Cookie"]
    assert is_in(visitor) and cookie.endswith("; Max-Age=2592000; HttpOnly; SameSite=Lax")
    stored = (visitor.folder / "page.json").read_text()
    assert not any(secret in stored for secret in (link.partition("#")[2], *visitor.client.cookies.values()))
    visitor.client.cookies.clear()
    assert visitor.sign_in(link).status_code == 403 and not is_in(visitor)


@pytest.mark.parametrize(("later", "works"), [(299, True), (300, False), (-DAY, False)])
def test_a_link_lasts_five_minutes(visitor, later, works):
    link = visitor.link()
    visitor.clock.jump(later)
    visitor.sign_in(link)
    assert is_in(visitor) == works


def test_a_wrong_code_or_cookie_opens_nothing_and_writes_nothing(visitor):
    for body in (b"", b"code=", b"code=wrong", b"\xff=\xfe"):
        assert visitor.client.post("sign-in", content=body).status_code == 403
    visitor.client.post("sign-out")
    assert not list(visitor.folder.glob("page.*"))
    visitor.sign_in()
    [(name, value)] = visitor.client.cookies.items()
    visitor.client.cookies.clear()
    assert not is_in(visitor, headers={"Cookie": f"{name}={visitor.link().partition('#')[2]}"})
    assert is_in(visitor, headers={"Cookie": f'other={{"a": "b c"}}; {name}={value}'})


def test_a_cookie_survives_a_restart_for_30_days(past, visitor):
    visitor.sign_in()
    past.clock.advance(30 * DAY - 1)
    with Visitor(past.settings, past.clock, past.snapshot) as later:
        later.client.cookies = visitor.client.cookies
        assert is_in(later)
        past.clock.advance(1)
        assert not is_in(later)


def test_signing_out_ends_the_cookie_itself_and_all_of_them_also_the_links(visitor):
    visitor.sign_in()
    kept, link = dict(visitor.client.cookies), visitor.link()
    visitor.client.post("sign-out")
    assert not visitor.client.cookies
    assert not is_in(visitor, headers={"Cookie": "=".join(*kept.items())})
    visitor.sign_in()
    assert access.sign_out(visitor.folder, visitor.clock.now()) == 1
    visitor.sign_in(link)
    assert not is_in(visitor)


def test_only_loopback_and_the_name_of_the_setting_are_answered(visitor):
    own = {"Host": "agent.example.ts.net", "Origin": "https://agent.example.ts.net"}
    cookie = visitor.sign_in(headers=own).headers["Set-Cookie"]
    assert cookie.endswith("; Secure") and is_in(visitor, headers=own | {"Cookie": cookie.partition(";")[0]})
    foreign = {"Host": "rebound.example", "Cookie": cookie.partition(";")[0]}
    assert not is_in(visitor, headers=foreign) and visitor.sign_in(headers=foreign).status_code == 403


def test_a_page_that_is_off_has_no_route(tmp_path):
    with Past(tmp_path, page={"enabled": False}) as past, Visitor(past.settings, past.clock, past.snapshot) as visitor:
        assert visitor.sign_in().status_code == visitor.client.get("now").status_code == 404


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ({"url": "https://agent.example.ts.net/"}, "https://agent.example.ts.net/page/sign-in#"),
        ({}, "set bridge.page.url"),
        ({"url": "https://agent.example.ts.net", "enabled": False}, "switched off"),
    ],
)
def test_the_chat_gives_a_link_that_can_be_tapped(telegram, tmp_path, page, said):
    with Phone(telegram, tmp_path, page=page) as phone:
        answer = phone.ask("/page")
    assert said in answer.text
    if "#" in said:
        assert "text_link" in str(answer.shown) and f"{answer.text.splitlines()[-1]!r}" in str(answer.shown)
        assert access.sign_in(tmp_path / "state", answer.text.partition("#")[2], phone.clock.now())
