package auth

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Password returns the value of a pair of settings: password and password-file.
// It refuses a file whose content nobody could type as a password.
func Password(literal, file string) (string, error) {
	if file == "" {
		return literal, nil
	}
	if literal != "" {
		return "", errors.New("both password and password-file are set; keep one")
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("password-file: %w", err)
	}

	password := strings.Trim(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	switch {
	case password == "":
		return "", fmt.Errorf("password-file %s is empty; write the password in it", file)
	case strings.HasPrefix(password, "\xff\xfe"), strings.HasPrefix(password, "\xfe\xff"), strings.Contains(password, "\x00"):
		return "", fmt.Errorf("password-file %s is UTF-16, as Windows tools save it, or is not text; save it as UTF-8", file)
	case strings.ContainsAny(password, "\r\n"):
		return "", fmt.Errorf("password-file %s has several lines; keep only the password", file)
	}
	return password, nil
}
