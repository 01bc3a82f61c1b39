package proxy

import (
	"errors"
	"fmt"
	"net"
	"time"

	"hivegate/policy/scope"
	"hivegate/proxy/auth"
	"hivegate/proxy/backend"
	"hivegate/proxy/backend/metadata"
	"hivegate/proxy/certs"
)

// Config is the part of the configuration that concerns connections.
type Config struct {
	Listen string        `yaml:"listen"`
	TLS    *certs.Server `yaml:"tls"` // if set, clients must use TLS
	// ProxyProtocol lists the balancers that start each connection with a PROXY header.
	ProxyProtocol []scope.Network `yaml:"proxy_protocol"`
	// ForwardedFor lists the HTTP proxies whose X-Forwarded-For is believed.
	ForwardedFor   []scope.Network `yaml:"forwarded_for"`
	MaxRequestSize scope.Bytes     `yaml:"max_request_size"`
	ReadAhead      bool            `yaml:"read_ahead"` // fetch a result's next batch before the client asks
	Timeouts       Timeouts        `yaml:"timeouts"`
	Limits         []Limit         `yaml:"limits"`
	Backends       backend.Config  `yaml:"backends"`
	Auth           auth.Config     `yaml:"auth"`
	Metadata       metadata.Config `yaml:"metadata"`
}

// Timeouts bound every wait except that for a statement.
type Timeouts struct {
	Handshake time.Duration `yaml:"handshake"` // for a client to log in
	Connect   time.Duration `yaml:"connect"`   // for a backend to accept a connection and a login
	Stall     time.Duration `yaml:"stall"`     // for a peer to go on with a message that it has begun to send or take
	Linger    time.Duration `yaml:"linger"`    // for a session whose connections have all gone
	Idle      time.Duration `yaml:"idle"`      // for a session or a result that nobody uses
	Drain     time.Duration `yaml:"drain"`     // for work to finish after SIGTERM
}

// DefaultConfig listens on loopback, in front of a HiveServer2 on the same machine.
func DefaultConfig() Config {
	return Config{
		Listen:         "127.0.0.1:10100",
		MaxRequestSize: 32 << 20,
		ReadAhead:      true,
		Timeouts: Timeouts{
			Handshake: 30 * time.Second,
			Connect:   10 * time.Second,
			Stall:     2 * time.Minute,
			Linger:    3 * time.Second,
			Idle:      24 * time.Hour,
			Drain:     5 * time.Minute,
		},
		Backends: backend.DefaultConfig(),
		Auth:     auth.DefaultConfig(),
		Metadata: metadata.DefaultConfig(),
	}
}

// Validate rejects what no gateway could run with.
func (c Config) Validate() error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("listen is %q, not an address such as 0.0.0.0:10000", c.Listen)
	}
	if c.MaxRequestSize < 1<<10 || c.MaxRequestSize > 1<<30 {
		return errors.New("max_request_size must be from 1 KiB to 1 GiB")
	}
	return nil
}

// Validate rejects a timeout that nothing could meet.
func (t Timeouts) Validate() error {
	if min(t.Handshake, t.Connect, t.Stall, t.Idle) <= 0 || min(t.Linger, t.Drain) < 0 {
		return errors.New("timeouts must be positive, though linger and drain may be 0s")
	}
	return nil
}
