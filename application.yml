# The demo shop's configuration. bin/demo adds the address of its throwaway broker.
spring:
  application:
    name: shop

secondwind:
  consumers:
    billing:                  # declares the topic exchange "orders" and the queue "orders.billing"
      topic: orders
      routing-keys: order.*
      delays: 1s, 2s, 4s      # shorter than the default 5s, 10s, 20s, to keep the story brisk
