"""Whether reviewers still read."""
