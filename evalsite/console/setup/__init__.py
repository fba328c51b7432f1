"""Setting a study up: the list, the editor, the plan and the Playground."""
