"""What is asked: task, goal, actions, graph and expressions. No I/O."""
