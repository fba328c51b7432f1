"""What a researcher does with a whole study: create, change, follow, search and erase."""

from surveys.studies.lifecycle import clone_study, create_study, get_study, save_study, set_status

__all__ = ["clone_study", "create_study", "get_study", "save_study", "set_status"]
