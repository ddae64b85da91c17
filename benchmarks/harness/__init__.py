"""A real Foureyes, real git repositories and real people at forms. The tests use these too."""
