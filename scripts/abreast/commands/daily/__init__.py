"""`abreast daily`: what a run needs around it when cron starts it and nobody is watching."""
