description: The action is a head count, and half a person does no work.
variables:
  x: normal(0, 1)
  staff: floor(uniform(0, 7))
  y: 3 * floor(staff) + x + normal(0, 0.5)
context: [x]
actions: {staff: {min: 0, max: 10}}
goal: [9.5 <= y <= 11.5]
