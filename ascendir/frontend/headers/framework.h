// Pools, tensor lists, shapes, and the framework's other classes and settings.
