# RabbitMQ for your own application, reachable from this machine only. User and password: guest.
# Its messages outlive the container. "docker compose down --volumes" deletes them.
services:
  rabbitmq:
    image: rabbitmq:4.3-management
    # RabbitMQ keeps its data under its host name, so a container with a new name would start empty.
    hostname: rabbitmq
    ports:
      - "127.0.0.1:5672:5672"
      - "127.0.0.1:15672:15672"
    volumes:
      - data:/var/lib/rabbitmq
    configs:
      - source: plugins
        target: /etc/rabbitmq/enabled_plugins
      - source: advanced
        target: /etc/rabbitmq/advanced.config

volumes:
  data:

configs:
  plugins:
    # The shovel plugins give the management UI its "Move messages" form.
    content: "[rabbitmq_management,rabbitmq_shovel,rabbitmq_shovel_management]."
  advanced:
    # A retry that its queue could not take is tried again after 5 s, instead of 3 minutes.
    content: |
      [{rabbit, [{dead_letter_worker_publisher_confirm_timeout, 5000}]}].
