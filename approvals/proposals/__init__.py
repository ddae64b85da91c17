"""The life cycle of a proposal: submit, revise, decide, expire."""
