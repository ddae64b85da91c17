"""The names that a rule can use. docs/policy.md describes each."""

NAMES = {
    "action": ("type", "target", "args"),
    "agent": ("name", "owner", "rung"),
    "target": ("name", "kind", "branch", "mode"),
    "change": ("paths", "files", "deleted_files", "added_lines", "removed_lines", "warnings"),
    "run": ("reported", "exit_code"),
}
