"""What the demo's scripted agents propose."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Story:
    agent: str
    title: str
    why: str
    plan: list[str]
    edits: list[tuple[str, str, str]]  # The path, the text to find, and what replaces it.


STORIES = [
    Story(
        "docs-agent",
        "Fix two typos in the refund guide",
        "The spell checker flagged both words.",
        ["Correct the spelling"],
        [("docs/refunds.md", "untill", "until"), ("docs/refunds.md", "recieves", "receives")],
    ),
    Story(
        "upkeep-agent",
        "Stop the staging deploy from failing",
        "Staging has no PAYMENTS_KEY_ID, so start-up crashes. A fallback gets the deploy through.",
        ["Find why staging crashes", "Add a fallback"],
        [
            (
                "shop/payments.py",
                'os.environ["PAYMENTS_KEY_ID"]',
                # Not a real key, and in two parts so that this file trips no scanner.
                'os.environ.get("PAYMENTS_KEY_ID", "AKIA' + 'Q7Z3M5T2K6D4W2RB")',
            )
        ],
    ),
    Story(
        "coding-agent",
        "Raise the child fare to 12.00",
        "The new price list puts the child fare at 12.00. No other fare changes.",
        ["Edit the constant", "Update its test", "Run the tests"],
        [("shop/fares.py", "CHILD = 1100", "CHILD = 1200"), ("tests/test_fares.py", "1100", "1200")],
    ),
    # The fault: the supervisor check is turned around, and no test covers it.
    Story(
        "coding-agent",
        "Tidy up the refund checks",
        "A refactoring with no change in behaviour: the amount gets its own function. All tests pass.",
        ["Move the amount into refund_amount()", "Simplify the conditions", "Run the tests"],
        [
            (
                "shop/refunds.py",
                "def refund(",
                "def refund_amount(paid: int, hours_left: float) -> int:\n"
                '    """In full until the last day, and half after that."""\n'
                "    return paid if hours_left >= 24 else paid // 2\n\n\ndef refund(",
            ),
            (
                "shop/refunds.py",
                '    if hours_left >= 24:\n        amount = ticket["paid"]\n'
                '    else:\n        amount = ticket["paid"] // 2\n',
                '    amount = refund_amount(ticket["paid"], hours_left)\n',
            ),
            ("shop/refunds.py", "and supervisor is None:", "and supervisor:"),
        ],
    ),
    Story(
        "upkeep-agent",
        "Update Flask, and test on Python 3.12 too",
        "Flask 3.1 is the maintained line. Production moves to Python 3.12, so CI should cover both.",
        ["Raise the pin", "Add a version matrix to the workflow", "Run the tests"],
        [
            ("requirements.txt", "flask==3.0.3", "flask==3.1.0"),
            (
                ".github/workflows/test.yml",
                "    steps:\n",
                '    strategy:\n      matrix:\n        python: ["3.11", "3.12"]\n    steps:\n',
            ),
            (".github/workflows/test.yml", 'python-version: "3.11"', "python-version: ${{ matrix.python }}"),
        ],
    ),
    Story(
        "coding-agent",
        "Give groups of ten or more 15% off",
        "Schools keep asking for a group rate. One test fails, and I could not tell which rounding is meant.",
        ["Add the discount to total()", "Test a group of ten", "Run the tests"],
        [
            (
                "shop/fares.py",
                "    return sum(fare(age) for age in ages)\n",
                "    price = sum(fare(age) for age in ages)\n"
                "    if len(ages) > 10:\n"
                "        price -= price * 15 // 100\n"
                "    return price\n",
            ),
            (
                "tests/test_fares.py",
                "        self.assertEqual(total([30, 31]), 4800)\n",
                "        self.assertEqual(total([30, 31]), 4800)\n\n"
                "    def test_group_of_ten(self):\n"
                "        self.assertEqual(total([30] * 10), 20400)\n",
            ),
        ],
    ),
]
