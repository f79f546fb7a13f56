"""Running a search: trials, executors, the journal, the blend and tracking."""
