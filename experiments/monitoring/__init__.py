"""How a study is going: its progress, quality flags and whatever needs attention."""
