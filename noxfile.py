import ci_tasks

ci_tasks.register()
