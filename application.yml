# The demo shop's configuration. bin/demo adds the address of its throwaway broker.
spring:
  application:
    name: shop
  cloud:
    function:
      definition: receipts
    stream:
      bindings:
        receipts-in-0:        # the queue "orders.mail" gets retries and a DLQ like any other listener
          destination: orders
          group: mail

secondwind:
  defaults:
    delays: 1s, 2s, 4s        # shorter than the default 5s, 10s, 20s, to keep the walkthrough brisk
  consumers:
    billing:                  # declares the topic exchange "orders" and the queue "orders.billing"
      topic: orders
      routing-keys: order.*
      business-key: /id       # what the journal finds an order by
    ledger:
      topic: accounts
      ordered-by: /account    # an account's events keep their order, and no account waits for another
      parallel-keys: 4
  journal:
    enabled: true
  dead-letters:
    hosts: 127.0.0.1, localhost

# The console, with no login, and so on loopback only.
server:
  address: 127.0.0.1
  port: 0                     # any free one; bin/demo prints it
management:
  endpoints.web.exposure.include: health, secondwind, deadletters, messages
  endpoint:
    secondwind.access: unrestricted
    deadletters.access: unrestricted
    messages.access: read-only
