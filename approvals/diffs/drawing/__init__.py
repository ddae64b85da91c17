"""The stages that turn a compared file into rows of HTML."""
