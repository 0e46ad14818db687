"""Teachers judged on simulated learners. Plain: arrays and tables, and no Django."""
