"""The student, the teacher, and the fast way to run them."""
