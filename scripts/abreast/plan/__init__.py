"""From config and suites to a plan: every case and job, before any environment exists."""
