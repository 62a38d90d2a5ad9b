"""The `Result` of a study: its statistics, its folder, and its reports and tables."""
