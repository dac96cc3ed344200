"""Checks that training has not destroyed the student, whatever its rewards and losses say."""
