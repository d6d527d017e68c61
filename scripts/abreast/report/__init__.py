"""From a run's tables to its plots and its answer: on screen, in Markdown and in HTML."""
