"""The compiled part of the tasks. It has a folder of its own because any change in the folder compiles it again."""
