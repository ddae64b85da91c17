from datetime import UTC, datetime

import cel
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.accounts.scope import PARTS, Reaching, Scope
from approvals.policy import engine, facts
from approvals.policy.budgets import nothing_used
from approvals.policy.conditions import Situation, narrowed, reads_of
from approvals.policy.file import parse
from approvals.policy.outlook import Freedom, outlook
from tests.support.cast import table

STRICTNESS = ["allow", "review", "deny"]
TYPES = ["git.change", "tool.call", "chat.post"]

atoms = st.sampled_from(
    [
        "true",
        "1",
        "change.files > 1",
        'all_match(change.paths, ["docs/**"])',
        'any_match(change.paths, ["*.py"])',
        'target.name == "shop"',
        'action.target != "shop"',
        'agent.name == "coder"',
        "task.untrusted",
        "action.args.n == 1",
        "has(action.args)",
        "has(action.args.n)",
        '"args" in action',
        "size(action) > 2",
        "chat.is_direct",
        'action["target"] == "shop"',
        "action.size() > 2",
        "action .target == 'shop'",
        'change.exists(name, name == "files")',
        "[change].all(action, action.files > 1)",
        'target.name.matches("^s") && action.args.n != 1',
    ]
)
conditions = st.recursive(
    atoms,
    lambda inner: (
        st.builds("!({})".format, inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=4,
)
rule_actions = st.lists(st.sampled_from(["*", "git.*", *TYPES]), min_size=1, max_size=2)
rules = st.lists(st.tuples(st.sampled_from(STRICTNESS), conditions, rule_actions), max_size=5)


@st.composite
def actions(draw):
    known, paths = (
        facts.blank(draw(st.sampled_from(TYPES))),
        draw(st.lists(st.sampled_from(["a.py", "docs/a"]), max_size=2)),
    )
    known["change"] |= {"paths": paths, "files": len(paths)}
    known["action"]["target"] = known["target"]["name"] = draw(st.sampled_from(["shop", "wiki"]))
    known["action"]["args"] = draw(st.sampled_from([{}, {"n": 1}, {"n": "1"}]))
    known["agent"]["name"], known["task"]["untrusted"] = (
        draw(st.sampled_from(["coder", "x"])),
        draw(st.booleans()),
    )
    return known


def policy_of(written):
    tables = (
        table("rule", f"r{at}", effect=e, when=when, actions=types)
        for at, (e, when, types) in enumerate(written)
    )
    return parse("version = 1\n" + "".join(tables))


def strictness(written, asked):
    verdict = engine.judge(
        policy_of(written), asked, now=datetime(2026, 1, 1, tzinfo=UTC), meter=nothing_used
    )
    return STRICTNESS.index(verdict.effect)


@settings(max_examples=200)
@given(
    rules,
    st.sampled_from(["deny", "review"]),
    conditions,
    rule_actions,
    st.integers(0, 5),
    st.lists(actions(), min_size=1, max_size=2),
)
def test_an_added_deny_or_review_rule_never_allows_more(written, effect, when, types, at, asked):
    assert strictness([*written[:at], (effect, when, types), *written[at:]], asked) >= strictness(
        written, asked
    )


@settings(max_examples=300)
@given(rules, actions())
def test_the_blast_radius_never_understates(written, asked):
    action = {name: asked["action"][name] for name in ("type", "target")}
    found = outlook(
        policy_of(written), {"agent": asked["agent"], "target": asked["target"], "action": action}
    )
    possible = {
        Freedom.ALWAYS: {0},
        Freedom.SOMETIMES: {0, 1, 2},
        Freedom.REVIEWED: {1, 2},
        Freedom.NEVER: {2},
    }
    assert strictness(written, [asked]) in possible[found.freedom]


names = st.sampled_from(["a", "A", "a.b", "a.c", "b", "*", "!a"])
globs = st.lists(
    st.sampled_from(["*", "a", "a.*", "?", "[ab]*", "b", "!a", "!a.b", "!*", "!", "!!a"]), max_size=3
)
wanted = st.dictionaries(st.sampled_from([*PARTS, "within"]), globs)
reachings = st.builds(Reaching, names, st.none() | names, st.none() | names, st.none() | names)


@settings(max_examples=300)
@given(st.lists(wanted, min_size=1, max_size=4), st.lists(reachings, min_size=5, max_size=5))
def test_narrowing_never_widens_and_takes_no_more_than_was_asked(chain, tries):
    scope = Scope(Scope.everything())
    for asked in chain:
        narrower, alone = (
            Scope(scope.narrowed(asked)),
            Scope({part: asked[part] for part in PARTS if part in asked}),
        )
        for reaching in tries:
            assert narrower.covers(reaching) == (scope.covers(reaching) and alone.covers(reaching))
        scope = narrower


@settings(max_examples=300)
@given(conditions, actions())
def test_neither_leaving_facts_out_nor_remembering_changes_an_answer(source, known):
    when = cel.compile(source)
    assert Situation(narrowed(known, reads_of([when]))).evaluate(when) == Situation(known)._run(when)
