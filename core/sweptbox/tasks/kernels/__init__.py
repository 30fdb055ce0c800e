"""The compiled part of the tasks. The kernel cache hashes this folder, so the constants that it uses live here too."""
