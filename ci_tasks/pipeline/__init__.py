"""change → plan → run → judge: the stages that every gate with tests goes through."""
