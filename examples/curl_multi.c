/* libcurl's multi interface on a Belfry loop, from C99. libcurl asks for one timer, which it sets
 * again and again, and a belfry_timer is that. Three transfers go to a server in the same loop,
 * which answers the first at once, the second after a pause, and the third too late.
 *
 *   cc -std=c99 curl_multi.c $(pkg-config --cflags --libs belfry libcurl) */
#include <arpa/inet.h>
#include <belfry/belfry.h>
#include <curl/curl.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { transfer_count = 3 };

static const int64_t millisecond = 1000000;

static void require(bool condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  abort();
}

/* The event loop. */

struct Loop {
  int epoll;
  belfry_timers* timers;
};

static void watch(const struct Loop* loop, int fd, uint32_t events) {
  struct epoll_event event = {.events = events, .data.fd = fd};
  if (epoll_ctl(loop->epoll, EPOLL_CTL_MOD, fd, &event) == 0) return;
  require(epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event) == 0, "epoll_ctl");
}

/* The client: all that libcurl needs from a loop. */

struct Client {
  const struct Loop* loop;
  CURLM* multi;
  belfry_timer* timer;
  int running;
};

static void drive(struct Client* client, curl_socket_t fd, int ready) {
  require(curl_multi_socket_action(client->multi, fd, ready, &client->running) == CURLM_OK,
          "curl_multi_socket_action");
}

static void on_timeout(void* client) { drive(client, CURL_SOCKET_TIMEOUT, 0); }

static void on_client_ready(struct Client* client, struct epoll_event event) {
  drive(client, event.data.fd,
        (event.events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
            (event.events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
            (event.events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

/* libcurl must not be called from here. That holds for a delay of zero too, because a timer never
 * runs inside belfry_timer_arm. */
static int set_timer(CURLM* multi, long delay_ms, void* arg) {
  const struct Client* client = arg;
  (void)multi;
  if (delay_ms >= 0) return belfry_timer_arm(client->timer, delay_ms * millisecond) ? 0 : -1;
  belfry_timer_disarm(client->timer);
  return 0;
}

static int set_socket(CURL* easy, curl_socket_t fd, int wanted, void* arg, void* socket_arg) {
  const struct Client* client = arg;
  (void)easy;
  (void)socket_arg;
  if (wanted == CURL_POLL_REMOVE) {
    epoll_ctl(client->loop->epoll, EPOLL_CTL_DEL, fd, NULL);
  } else {
    watch(client->loop, fd,
          (wanted & CURL_POLL_IN ? EPOLLIN : 0U) | (wanted & CURL_POLL_OUT ? EPOLLOUT : 0U));
  }
  return 0;
}

static void start_client(struct Client* client, const struct Loop* loop) {
  *client = (struct Client){.loop = loop, .multi = curl_multi_init()};
  require(client->multi != NULL, "curl_multi_init");
  require(belfry_timer_new(loop->timers, on_timeout, NULL, client, &client->timer) == 0,
          "belfry_timer_new");
  curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
  curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, set_socket);
  curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
}

static void stop_client(struct Client* client) {
  curl_multi_cleanup(client->multi); /* first, as it may call set_timer */
  belfry_timer_free(client->timer);
}

struct Transfer {
  long pause_ms; /* how long the server is asked to wait */
  long limit_ms;
  const char* outcome;
};

static void start_transfer(struct Client* client, int port, struct Transfer* transfer) {
  char url[64];
  snprintf(url, sizeof url, "http://127.0.0.1:%d/%ld", port, transfer->pause_ms);
  CURL* easy = curl_easy_init();
  require(easy != NULL, "curl_easy_init");
  curl_easy_setopt(easy, CURLOPT_URL, url);
  curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* whatever the environment says */
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, transfer->limit_ms);
  curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
  require(curl_multi_add_handle(client->multi, easy) == CURLM_OK, "curl_multi_add_handle");
  ++client->running;
}

static void collect_transfers(const struct Client* client) {
  int left = 0;
  for (const CURLMsg* done; (done = curl_multi_info_read(client->multi, &left)) != NULL;) {
    CURL* easy = done->easy_handle;
    const CURLcode result = done->data.result;
    char* arg = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &arg);
    struct Transfer* transfer = (void*)arg;
    transfer->outcome = curl_easy_strerror(result);
    if (result == CURLE_OK) transfer->outcome = "answered";
    if (result == CURLE_OPERATION_TIMEDOUT) transfer->outcome = "timed out";
    curl_multi_remove_handle(client->multi, easy);
    curl_easy_cleanup(easy);
  }
}

/* The server. It answers "GET /50" after 50 ms, and takes one connection for each transfer. */

struct Connection {
  int fd; /* -1 once it is closed */
  belfry_timer* reply;
  size_t received;
  char request[512];
};

struct Server {
  const struct Loop* loop;
  int listener;
  int port;
  int accepted;
  struct Connection connections[transfer_count];
};

static void hang_up(struct Connection* connection) {
  if (connection->fd < 0) return;
  close(connection->fd);
  connection->fd = -1;
  belfry_timer_free(connection->reply); /* its own callback may do this */
}

static void send_reply(void* arg) {
  static const char reply[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
  struct Connection* connection = arg;
  send(connection->fd, reply, sizeof reply - 1, MSG_NOSIGNAL);
  hang_up(connection);
}

static void read_request(struct Connection* connection) {
  const size_t room = sizeof connection->request - 1 - connection->received;
  const ssize_t size = recv(connection->fd, connection->request + connection->received, room, 0);
  if (size <= 0) {
    hang_up(connection);
    return;
  }
  connection->received += (size_t)size;
  if (strstr(connection->request, "\r\n\r\n") == NULL) return;
  const long pause_ms = strtol(connection->request + strlen("GET /"), NULL, 10);
  const bool sensible = pause_ms >= 0 && pause_ms <= INT64_MAX / millisecond;
  belfry_timer_arm(connection->reply, sensible ? pause_ms * millisecond : 0);
}

static void accept_connection(struct Server* server) {
  const int fd = accept(server->listener, NULL, NULL);
  if (fd < 0) return;
  if (server->accepted == transfer_count) {
    close(fd);
    return;
  }
  struct Connection* connection = &server->connections[server->accepted++];
  connection->fd = fd;
  require(
      belfry_timer_new(server->loop->timers, send_reply, NULL, connection, &connection->reply) == 0,
      "belfry_timer_new");
  watch(server->loop, fd, EPOLLIN);
}

/* False if the descriptor is not the server's. */
static bool on_server_ready(struct Server* server, int fd) {
  if (fd == server->listener) {
    accept_connection(server);
    return true;
  }
  for (int i = 0; i < server->accepted; ++i) {
    if (server->connections[i].fd != fd) continue;
    read_request(&server->connections[i]);
    return true;
  }
  return false;
}

static void start_server(struct Server* server, const struct Loop* loop) {
  *server = (struct Server){.loop = loop};
  server->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  require(bind(server->listener, (struct sockaddr*)&address, size) == 0, "bind");
  require(listen(server->listener, transfer_count) == 0, "listen");
  require(getsockname(server->listener, (struct sockaddr*)&address, &size) == 0, "getsockname");
  server->port = ntohs(address.sin_port);
  watch(loop, server->listener, EPOLLIN);
}

static void stop_server(struct Server* server) {
  for (int i = 0; i < server->accepted; ++i) hang_up(&server->connections[i]);
  close(server->listener);
}

static void give_up(void* arg) {
  (void)arg;
  require(false, "the transfers end within a minute");
}

int main(void) {
  struct Loop loop = {.epoll = epoll_create1(EPOLL_CLOEXEC)};
  require(loop.epoll >= 0, "epoll_create1");
  require(belfry_loop_new(&loop.timers) == 0, "belfry_loop_new");
  require(belfry_run_after(loop.timers, 60000 * millisecond, give_up, NULL, NULL, NULL) == 0,
          "belfry_run_after");
  require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "curl_global_init");

  struct Server server;
  struct Client client;
  start_server(&server, &loop);
  start_client(&client, &loop);
  struct Transfer transfers[transfer_count] = {
      {0, 30000, "unfinished"}, {50, 30000, "unfinished"}, {3600000, 200, "unfinished"}};
  for (int i = 0; i < transfer_count; ++i) start_transfer(&client, server.port, &transfers[i]);

  /* Only this thread sets timers, so a timeout is enough. If others did, the loop would have to
   * watch belfry_loop_fd. */
  while (client.running > 0) {
    struct epoll_event event;
    const int ready = epoll_wait(loop.epoll, &event, 1, belfry_loop_timeout_ms(loop.timers));
    require(ready >= 0 || errno == EINTR, "epoll_wait");
    if (ready == 1 && !on_server_ready(&server, event.data.fd)) on_client_ready(&client, event);
    belfry_loop_run_due(loop.timers, 64);
    collect_transfers(&client);
  }
  for (int i = 0; i < transfer_count; ++i) {
    printf("a pause of %ld ms, with a limit of %ld ms: %s\n", transfers[i].pause_ms,
           transfers[i].limit_ms, transfers[i].outcome);
  }

  stop_client(&client);
  stop_server(&server);
  curl_global_cleanup();
  belfry_free(loop.timers);
  close(loop.epoll);
  return 0;
}

// Output:
// a pause of 0 ms, with a limit of 30000 ms: answered
// a pause of 50 ms, with a limit of 30000 ms: answered
// a pause of 3600000 ms, with a limit of 200 ms: timed out
