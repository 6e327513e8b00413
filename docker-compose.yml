# RabbitMQ for your own application, reachable from this machine only. User and password: guest.
services:
  rabbitmq:
    image: rabbitmq:4.2-management
    ports:
      - "127.0.0.1:5672:5672"
      - "127.0.0.1:15672:15672"
    configs:
      - source: plugins
        target: /etc/rabbitmq/enabled_plugins

configs:
  plugins:
    # The shovel plugins give the management UI its "Move messages" form.
    content: "[rabbitmq_management,rabbitmq_shovel,rabbitmq_shovel_management]."
