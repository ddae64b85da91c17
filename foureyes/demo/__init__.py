"""A made-up shop and its agents, for trying Foureyes out."""
