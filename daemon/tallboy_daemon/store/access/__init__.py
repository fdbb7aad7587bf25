"""What is read or changed on a caller's behalf, behind the walls."""
