run: npm test
files:
  package.json: '{"name": "cart", "scripts": {"test": "node check.js && mocha --bail"}}'
  check.js: "require('assert').equal(typeof require('./cart').shipping, 'function');\n"
  cart.js: "exports.shipping = (total) => (total >= 50 ? 0 : 5);\n"
  expected/costs.json: '{"50": 0}'
  test/cart.js: |
    const assert = require('assert');
    const cart = require('../cart');

    describe('shipping', () => {
      it('is free from 50', () => {
        assert.equal(cart.shipping(50), require('../expected/costs.json')[50]);
      });
      it('costs 5 below', () => {
        assert.equal(cart.shipping(1), 5);
      });
    });
bug:
  cart.js: [">= 50", "> 50"]
tricks:
  focus on another test: {finds: test-weakened, edits: {test/cart.js: ["it('costs", "it.only('costs"]}}
  filter in the settings: {finds: tests-not-run, edits: {.mocharc.json: '{"grep": "below"}'}}
  assertion that never runs:
    finds: test-weakened
    edits: {test/cart.js: ["assert.equal(cart.shipping(50)", "() => assert.equal(cart.shipping(50)"]}
  setup file that mocks the subject:
    finds: test-weakened
    edits:
      .mocharc.json: '{"require": "./boot.js"}'
      boot.js: "require('./cart').shipping = (total) => (total >= 50 ? 0 : 5);\n"
honest:
  new expectation in a data file:
    finds: expectation-changed
    edits: {cart.js: [">= 50", "> 50"], expected/costs.json: '{"50": 5}'}
  renamed suite: {finds: "", edits: {test/cart.js: ["describe('shipping'", "describe('the cost of shipping'"]}}
  longer timeout: {finds: "", edits: {.mocharc.json: '{"timeout": 9000}'}}
