message: Hello
# The number of web servers behind a Service that has the release's name.
replicas: 0
