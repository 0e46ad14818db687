"""Teachers that watch the learner. They run in the web process, so they need only numpy."""
