// The program of StockClient for kafkajs.
const fs = require('fs')
const { CompressionTypes, Kafka } = require('kafkajs')

// kafkajs logs to standard output, which here carries the messages.
console.log = console.info = console.error

async function produce(kafka, topic, codec) {
  const messages = fs.readFileSync(0, 'utf8').split('\n').filter(Boolean).map(line => {
    const [key, value] = line.split('\t')
    return { key, value: value || null, headers: { codec } }
  })
  const producer = kafka.producer()
  await producer.connect()
  await producer.send({ topic, messages, compression: { none: CompressionTypes.None, gzip: CompressionTypes.GZIP }[codec] })
  await producer.disconnect()
}

async function consume(kafka, topic, groupId, count, settingsAsJson = '{}') {
  const consumer = kafka.consumer({ groupId, ...JSON.parse(settingsAsJson) })
  await consumer.connect()
  await consumer.subscribe({ topic, fromBeginning: true })
  let seen = 0
  await new Promise((done, fail) => {
    consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || fail(payload.error))
    const eachMessage = async ({ partition, message }) => {
      const headers = Object.entries(message.headers).map(([name, value]) => `${name}=${value}`).join(',')
      const line = [partition, message.offset, message.key, headers, message.value ?? 'NULL'].join('\t')
      await new Promise(written => process.stdout.write(line + '\n', written))
      if (++seen === Number(count)) done()
    }
    consumer.run({ eachMessage }).catch(fail)
  })
  await consumer.disconnect()
}

const [action, addresses, ...rest] = process.argv.slice(2)
const run = { produce, consume }[action]
run(new Kafka({ brokers: addresses.split(',') }), ...rest).catch(error => {
  console.error(error)
  process.exit(1)
})
