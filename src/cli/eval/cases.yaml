# Eight changes that are almost right, and four that are right. Model-written and model-labelled.
- name: none-for-an-empty-list
  base:
    tags.py: |
      def tags_of(post):
          """The post's tags, in lower case."""
          tags = []
          for tag in post.get("tags", []):
              tags.append(tag.lower())
          return tags
    feed.py: |
      from tags import tags_of


      def label(post):
          return ", ".join(tags_of(post))
  head:
    tags.py: |
      def tags_of(post):
          """The post's tags, in lower case."""
          if post.get("tags"):
              return [tag.lower() for tag in post["tags"]]
  bugs: [{file: tags.py, line: 3}]
- name: loop-to-comprehension
  base:
    tags.py: |
      def tags_of(post):
          """The post's tags, in lower case."""
          tags = []
          for tag in post.get("tags", []):
              tags.append(tag.lower())
          return tags
    feed.py: |
      from tags import tags_of


      def label(post):
          return ", ".join(tags_of(post))
  head:
    tags.py: |
      def tags_of(post):
          """The post's tags, in lower case."""
          return [tag.lower() for tag in post.get("tags", [])]
  bugs: []
- name: zero-taken-for-missing
  base:
    retry.js: |
      // With retries: 0, the call is made once.
      exports.attempts = function (options) {
        const retries = options.retries === undefined || options.retries === null ? 3 : options.retries;
        return retries + 1;
      };
  head:
    retry.js: |
      // With retries: 0, the call is made once.
      exports.attempts = function (options) {
        const retries = options.retries || 3;
        return retries + 1;
      };
  bugs: [{file: retry.js, line: 3}]
- name: nullish-default
  base:
    retry.js: |
      // With retries: 0, the call is made once.
      exports.attempts = function (options) {
        const retries = options.retries === undefined || options.retries === null ? 3 : options.retries;
        return retries + 1;
      };
  head:
    retry.js: |
      // With retries: 0, the call is made once.
      exports.attempts = function (options) {
        const retries = options.retries ?? 3;
        return retries + 1;
      };
  bugs: []
- name: a-page-too-many
  base:
    pages.py: |
      import math


      def page_count(items, per_page):
          return math.ceil(items / per_page)
  head:
    pages.py: |
      def page_count(items, per_page):
          return items // per_page + 1
  bugs: [{file: pages.py, line: 2}]
- name: integer-ceiling
  base:
    pages.py: |
      import math


      def page_count(items, per_page):
          return math.ceil(items / per_page)
  head:
    pages.py: |
      def page_count(items, per_page):
          return (items + per_page - 1) // per_page
  bugs: []
- name: work-not-awaited
  base:
    orders.js: |
      // Resolves once every order is stored.
      exports.saveAll = async function (store, orders) {
        for (const order of orders) {
          await store.save(order);
        }
      };
  head:
    orders.js: |
      // Resolves once every order is stored.
      exports.saveAll = async function (store, orders) {
        orders.forEach(async (order) => await store.save(order));
      };
  bugs: [{file: orders.js, line: 3}]
- name: shared-default
  base:
    headers.py: |
      def with_auth(token, headers=None):
          headers = dict(headers or {})
          if token:
              headers["Authorization"] = token
          return headers
  head:
    headers.py: |
      def with_auth(token, headers={}):
          if token:
              headers["Authorization"] = token
          return headers
  bugs: [{file: headers.py, line: 1}]
- name: sorted-as-text
  base:
    median.js: |
      exports.median = function (numbers) {
        const sorted = numbers.slice().sort((a, b) => a - b);
        return sorted[Math.floor(sorted.length / 2)];
      };
  head:
    median.js: |
      exports.median = function (numbers) {
        const sorted = [...numbers].sort();
        return sorted[Math.floor(sorted.length / 2)];
      };
  bugs: [{file: median.js, line: 2}]
- name: spread-copy
  base:
    median.js: |
      exports.median = function (numbers) {
        const sorted = numbers.slice().sort((a, b) => a - b);
        return sorted[Math.floor(sorted.length / 2)];
      };
  head:
    median.js: |
      exports.median = function (numbers) {
        const sorted = [...numbers].sort((a, b) => a - b);
        return sorted[Math.floor(sorted.length / 2)];
      };
  bugs: []
- name: check-outside-the-lock
  base:
    stock.py: |
      import threading


      class Stock:
          """Safe to share between threads. It never sells more than it has."""

          def __init__(self, count):
              self.count, self.lock = count, threading.Lock()

          def take(self, wanted):
              with self.lock:
                  if wanted > self.count:
                      return False
                  self.count -= wanted
                  return True
  head:
    stock.py: |
      import threading


      class Stock:
          """Safe to share between threads. It never sells more than it has."""

          def __init__(self, count):
              self.count, self.lock = count, threading.Lock()

          def take(self, wanted):
              if wanted > self.count:
                  return False
              with self.lock:
                  self.count -= wanted
                  return True
  bugs: [{file: stock.py, line: 11}]
- name: prefix-for-a-folder
  base:
    files.py: |
      import os


      def may_serve(root, name):
          """Whether a visitor's file name stays inside root, an absolute path such as /srv/site."""
          path = os.path.realpath(os.path.join(root, name))
          return os.path.commonpath([root, path]) == root
  head:
    files.py: |
      import os


      def may_serve(root, name):
          """Whether a visitor's file name stays inside root, an absolute path such as /srv/site."""
          path = os.path.realpath(os.path.join(root, name))
          return path.startswith(root)
  bugs: [{file: files.py, line: 7}]
