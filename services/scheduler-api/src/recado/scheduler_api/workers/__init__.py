"""What runs in a worker process: reading large JSON bodies, and lists of recipients.

A thread could be neither stopped nor held to a memory limit, and one call of a parser keeps the
interpreter from every other request. A worker starts quickly only while these modules import
nothing of the web framework or the store.
"""
