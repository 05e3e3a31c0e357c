"""The routes that start jobs, and the tasks that those jobs run."""
