"""Neither a draft, nor a comment's line, nor the reviewer's place and intent is lost."""

import pytest
from playwright.sync_api import expect

from approvals.runtime.workers import work
from tests.support.cast import edited
from tests.support.pages import press, ready

pytestmark = pytest.mark.embedded_only


def test_a_key_leaves_approve_ready_only_while_attention_stays_there(page, agent):
    proposal = agent.proposes()
    page.goto(proposal["url"])
    press(page, "a")
    page.locator("tr.add td").nth(1).click()
    page.keyboard.type("Wrong")
    page.get_by_label("Comment for the agent").click()
    press(page, "Control+Enter", "Escape", "a")
    page.get_by_role("button", name="Reject").press("Control+Enter")
    expect(page.locator("#next")).to_be_visible()
    assert agent.state(proposal) == "rejected"


def test_a_draft_outlives_the_review(page, agent):
    proposal = agent.proposes()
    page.goto(proposal["url"])
    press(page, "f")
    page.keyboard.type("Half a tho")
    agent.http.post(f"/proposals/{proposal['id']}/withdraw")
    expect(page.get_by_text("your draft was not sent")).to_be_visible()
    page.keyboard.type("ught")
    page.reload()
    expect(page.locator("#unsent")).to_contain_text("Half a thought")


def test_a_draft_follows_its_line_into_the_next_revision(page, agent):
    proposal = agent.proposes({"a.txt": "one\n"})
    page.goto(proposal["url"])
    press(page, "n", "c")
    page.keyboard.type("Here")
    agent.revises(proposal, {"a.txt": "zero\none\n"})
    page.reload()
    expect(page.get_by_label("Draft comment on new line 2")).to_have_value("Here")


@pytest.mark.long
def test_a_comment_on_folded_context_is_shown_again_and_leads_the_next_revision(page, agent):
    proposal = agent.proposes(edited(5, "changed"))
    page.goto(proposal["url"])
    press(page, "X")
    page.locator("tr", has_text="line_90").locator("td").nth(1).click()
    page.keyboard.type("This too")
    page.get_by_role("button", name="Ask for changes").click()
    expect(page.locator(".note")).to_contain_text("This too")
    agent.revises(proposal, edited(90, "done"))
    page.reload()
    expect(page.get_by_role("region", name="What reader asked for")).to_contain_text("This too")


def test_commenting_on_a_line_that_only_the_earlier_revision_had(page, agent):
    proposal = agent.proposes({"a.txt": "check()\nrun()\n"})
    agent.revises(proposal, {"a.txt": "run()\n"})
    page.goto(f"{proposal['url']}?since=1")
    press(page, "n", "c")
    page.keyboard.type("put it back")
    expect(page.get_by_label("Draft comment on new line 1")).to_have_value(
        'On the removed line "check()": put it back'
    )


@pytest.mark.long
def test_the_place_holds_while_a_large_change_loads(page, agent):
    proposal = agent.proposes({f"{number:03}.txt": f"{number} {'wide ' * 40}\n" * 70 for number in range(80)})
    page.goto(f"{proposal['url']}#file-60")
    ready(page)
    expect(page.locator(".later")).to_have_count(0)
    expect(page.locator("#file-60 h2")).to_be_in_viewport()
    press(page, "m")
    expect(page.locator("#file-60 table.split").first).to_be_in_viewport()
    press(page, "a")
    expect(page.locator(".later")).to_have_count(0)
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()


def test_keys_act_on_what_is_on_screen_and_skip_no_file(page, agent, repo):
    moved = {"long.py": None, "b.py": repo.read("long.py")}
    page.goto(agent.proposes({"a.txt": "a\n", **moved, "c.txt": "c\n" * 200})["url"])
    press(page, "n", "n")
    expect(page.locator("#file-1")).to_be_focused()
    press(page, "r")
    page.locator("#file-2 tr").nth(120).scroll_into_view_if_needed()
    press(page, "r")
    expect(page.locator(".file.seen")).to_have_count(2)


def test_right_to_left_letters_do_not_reorder_the_code_beside_them(page, agent):
    page.goto(agent.proposes({"a.txt": 'if a < "\u05e9\u05dc\u05d5\u05dd" > 12 - 3: pass\n'})["url"])
    lefts = page.locator("tr.add td").last.evaluate("""(cell) => {
        const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range(), lefts = [];
        for (let node; (node = walker.nextNode()); ) for (const { index } of node.data.matchAll(/[!-~]/g)) {
            range.setStart(node, index), range.setEnd(node, index + 1), lefts.push(range.getBoundingClientRect().left);
        }
        return lefts;
    }""")
    assert (len(lefts), lefts) == (16, sorted(lefts))


def test_on_a_phone_the_change_is_on_the_first_screen_and_next_stays_put(page, agent):
    proposal, _ = agent.proposes({"a.txt": "one\n"}), agent.proposes()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(proposal["url"])
    expect(page.locator("tr.add")).to_be_in_viewport()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#state")).to_contain_text("Approved")
    before = page.locator("#next").bounding_box()
    work()
    page.reload()
    expect(page.locator("#undo")).to_be_visible()
    assert page.locator("#next").bounding_box() == before
