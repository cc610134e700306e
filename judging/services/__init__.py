"""The parts of judging that use the database: stored judges, verdicts, explanations and report cards."""
