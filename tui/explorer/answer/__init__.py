"""The parts that the views of the places Problem and Answer share."""
